tw_layer(USES balancer backends analysis)
