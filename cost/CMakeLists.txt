tw_layer(USES ir)
