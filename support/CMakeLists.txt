tw_layer(LINKS fmt::fmt yaml-cpp::yaml-cpp nlohmann_json::nlohmann_json Threads::Threads ZLIB::ZLIB)
