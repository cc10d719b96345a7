#include "support/files.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <set>
#include <thread>
#include <vector>

#include "helpers/scratch_folder.h"
#include "helpers/thrown.h"
#include "support/staged_folder.h"

namespace tw {
namespace {

namespace fs = std::filesystem;
using test::ScratchFolder;
using test::thrown_by;
using Names = std::set<std::string>;

Names entries_of(const std::string& folder) {
  Names names;
  for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

void write_folder(const std::string& destination, const Names& files, const std::string& text) {
  StagedFolder folder(destination);
  for (const std::string& name : files) write_file(join_path(folder.path(), name), text);
  folder.commit();
}

/// Makes writes beyond a few bytes fail, as they do on a full disk.
class FullDisk {
 public:
  FullDisk() : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &usual_);
    const rlimit small{16, usual_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
  }
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &usual_);
    static_cast<void>(std::signal(SIGXFSZ, handler_));
  }

 private:
  void (*handler_)(int);
  rlimit usual_{};
};

TEST(Files, TextIsTheSameHoweverItWasSaved) {
  using namespace std::string_literals;
  EXPECT_EQ(plain_text("\xEF\xBB\xBF"
                       "a\r\nb\rc\n",
                       "f"),
            "a\nb\nc\n");
  EXPECT_EQ(plain_text("\xFF\xFE\xE9\0\r\0\n\0\x3D\xD8\x00\xDE"s, "f"), "é\n😀");
  EXPECT_EQ(plain_text("\xFE\xFF\0z"s, "f"), "z");
}

TEST(Files, ReadingSaysWhyItFailed) {
  const ScratchFolder scratch;
  write_file(scratch / "données 1", "0123456789");
  EXPECT_EQ(read_file(scratch / "données 1", 10), "0123456789");
  EXPECT_EQ(thrown_by([&] { return read_file(scratch / "données 1", 9); })[0].rule, "too-large");
  EXPECT_EQ(thrown_by([&] { return read_file(scratch / "none"); })[0].message,
            "No such file or directory");
  EXPECT_EQ(thrown_by([&] { return read_file(scratch.root()); })[0].message, "Is a directory");
}

TEST(Files, APathMayNotLeaveItsFolder) {
  const ScratchFolder scratch;
  fs::create_directory(scratch / "model");
  write_file(scratch / "outside", "");
  fs::create_symlink("../outside", scratch / "model/link");
  EXPECT_EQ(path_inside(scratch / "model", "sub/../w.bin"), scratch / "model/sub/../w.bin");
  for (const std::string& path :
       Names{"../outside", "sub/../../outside", "link", scratch / "outside"}) {
    EXPECT_EQ(thrown_by([&] { return path_inside(scratch / "model", path); })[0].rule,
              "path-escapes");
  }
}

TEST(Files, AFullDiskLeavesEarlierOutputAsItWas) {
  const ScratchFolder scratch;
  write_file(scratch / "file", "old");
  write_folder(scratch / "out", {"a"}, "old");
  Problems problems;
  {
    const FullDisk full;
    const std::string text(100, 'x');
    problems.push_back(thrown_by([&] { write_file(scratch / "file", text); })[0]);
    problems.push_back(thrown_by([&] { write_folder(scratch / "out", {"a"}, text); })[0]);
  }
  for (const Problem& problem : problems) EXPECT_EQ(problem.rule, "write-failed");
  EXPECT_EQ(read_file(scratch / "file"), "old");
  EXPECT_EQ(read_file(scratch / "out/a"), "old");
  EXPECT_EQ(entries_of(scratch.root()), (Names{"file", "out"}));
}

TEST(StagedFolder, ReplacesItsOwnFilesAndKeepsTheUsers) {
  const ScratchFolder scratch;
  write_folder(scratch / "deep/out/", {"a", "stale"}, "old");
  write_file(scratch / "deep/out/notes", "mine");
  write_file(scratch / "deep/out/b", "mine too");
  write_folder(scratch / "deep/out", {"a", "b"}, "new");
  EXPECT_EQ(entries_of(scratch / "deep/out"), (Names{".tilewright", "a", "b", "b.old", "notes"}));
  EXPECT_EQ(read_file(scratch / "deep/out/a"), "new");
  EXPECT_EQ(read_file(scratch / "deep/out/b.old"), "mine too");
  EXPECT_EQ(entries_of(scratch / "deep"), Names{"out"});
}

TEST(StagedFolder, NeverReplacesWhatItDidNotWrite) {
  const ScratchFolder scratch;
  fs::create_directory(scratch / "thesis");
  write_file(scratch / "thesis/chapter", "words");
  for (const char* name : {"thesis", "thesis/chapter"}) {
    EXPECT_EQ(thrown_by([&] { write_folder(scratch / name, {"a"}, ""); })[0].rule,
              "output-in-the-way");
  }
  EXPECT_EQ(read_file(scratch / "thesis/chapter"), "words");

  fs::create_directory(scratch / "empty");
  write_folder(scratch / "empty", {"a"}, "new");
  EXPECT_EQ(read_file(scratch / "empty/a"), "new");
}

TEST(StagedFolder, ClearsAwayWhatAKilledRunLeft) {
  const ScratchFolder scratch;
  const std::string left = temporary_beside(scratch / "out");
  fs::create_directory(left);
  write_file(join_path(left, "half"), "");
  write_folder(scratch / "out", {"a"}, "new");
  EXPECT_EQ(entries_of(scratch.root()), Names{"out"});
  EXPECT_EQ(entries_of(scratch / "out"), (Names{".tilewright", "a"}));
}

TEST(StagedFolder, EightWritersAtOnceLeaveOneWholeFolder) {
  const ScratchFolder scratch;
  {
    std::vector<std::jthread> writers;
    for (int writer = 0; writer < 8; ++writer) {
      writers.emplace_back([&, writer] {
        for (int round = 0; round < 3; ++round) {
          write_folder(scratch / "out", {"a", "b"}, std::to_string(writer));
        }
      });
    }
  }
  EXPECT_EQ(read_file(scratch / "out/a"), read_file(scratch / "out/b"));
  EXPECT_EQ(entries_of(scratch.root()), Names{"out"});
}

}  // namespace
}  // namespace tw
