# The run that is under way, or else the last one.
std_msgs/Header header
# Its folder: a name under `record.folder`, or a whole path. Empty before the first run.
string run
# follow or survey
string kind
# waiting (for the recorder), locating, seeking, anchoring, following, retracing, turning, detour,
# paused, returning, saving or ended. A goal that is refused is told here too, as refused.
string phase
float64 distance_m
# Empty until it has ended.
string outcome
string reason
# The goal's speed, and its job as JSON.
float64 speed
string job
