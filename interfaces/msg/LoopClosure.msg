# A junction that was seen again has shown the map frame to be off.
# Places noted at `stamp` move by `shift`, those at `since` stay, and those between move in proportion.
float64 since
float64 stamp
# u, v in metres.
float64[2] shift
