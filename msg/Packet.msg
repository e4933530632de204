# <vehicle>/uplink, fleet/downlink and fleet/packed_status, which pass between our own nodes.
uint8[] data             # packed for a narrow radio, as drone_mcp.fleet lays it out
