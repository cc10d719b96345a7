tw_layer(USES arch)
