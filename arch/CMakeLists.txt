tw_layer(USES support LINKS Eigen3::Eigen)
