# A survey's graph of the seams.
# Of the graph's format. 0 when there is no graph.
uint16 version
# Metres that the robot's place could be off by when the graph was begun.
float64 uncertainty
GraphNode[] nodes
GraphEdge[] edges
