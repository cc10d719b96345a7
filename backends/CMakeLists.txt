tw_layer(USES placer)
