/* The share of the machine's processor time that a container grants. */
#pragma once

/* The tightest quota on a process's control groups and their ancestors, in CPUs rounded up, or LONG_MAX.
 * `membership` is a file such as /proc/self/cgroup, and `mount` a folder such as /sys/fs/cgroup. */
long kn_cgroup_cpus(const char *membership, const char *mount);
