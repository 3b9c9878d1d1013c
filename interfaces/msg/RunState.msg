# The run that is under way, or else the last one.
std_msgs/Header header
# Its folder: a name under `record.folder`, or a whole path. Empty before the first run.
string run
# follow or survey
string kind
# What it is doing: seeking, following, retracing, turning, detour, paused, returning; or ended
string phase
float64 distance_m
# Empty until it has ended.
string outcome
string reason
# The job as JSON.
string job
