tw_layer(USES netlist)
