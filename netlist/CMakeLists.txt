tw_layer(USES arch LINKS Boost::headers)
