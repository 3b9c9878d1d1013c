# A known way between two arms.
uint32[2] arms
float64[] u
float64[] v
# seam, blocked, break, weak or detour
string kind
# Metres by which its length may be off.
float64 uncertainty
