# fleet/fence (latched): the fence in force.
Zone[] zones
