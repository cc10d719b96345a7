# Run by tw_embed: writes OUTPUT, which defines FUNCTION over the text of FILES.
set(entries "")
foreach(path ${FILES})
  file(READ ${path} text)
  string(APPEND entries "      {\"${path}\", R\"tw_embedded(${text})tw_embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"support/embedded_file.h\"
namespace tw {
std::span<const EmbeddedFile> ${FUNCTION}() {
  static constexpr EmbeddedFile kFiles[] = {
${entries}  };
  return kFiles;
}
}  // namespace tw
")
