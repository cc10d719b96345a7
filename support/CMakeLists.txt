tw_layer(LINKS fmt::fmt yaml-cpp::yaml-cpp nlohmann_json::nlohmann_json Threads::Threads
               Boost::headers Eigen3::Eigen PkgConfig::libzip)
