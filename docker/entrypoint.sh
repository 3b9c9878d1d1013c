#!/bin/bash
source /opt/crawler/install/setup.bash
# With room for frames in a socket, the nodes need no shared memory, which other users cannot open.
# Only the privileged container on the host's network can raise the limit.
limit=/proc/sys/net/core/rmem_max
if [ -w $limit ] && [ "$(<$limit)" -lt 4194304 ]; then
    echo 4194304 >$limit
fi
exec "$@"
