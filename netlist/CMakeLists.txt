tw_layer(USES cost)
