#include "runtime/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The number in a file's `field`th word, or 0 if the file or the number is missing. */
static long read_number(const char *folder, const char *name, int field) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path) return 0;
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    char words[2][32] = {0};
    int count = fscanf(file, "%31s %31s", words[0], words[1]);
    fclose(file);
    return field < count ? strtol(words[field], NULL, 10) : 0;
}

/* With no limit, version 2 says "max" and version 1 says -1. */
static long group_cpus(const char *folder, bool version_2) {
    long quota = read_number(folder, version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (quota <= 0) return LONG_MAX;
    long period = version_2 ? read_number(folder, "cpu.max", 1) : read_number(folder, "cpu.cfs_period_us", 0);
    return period > 0 ? (quota - 1) / period + 1 : LONG_MAX;
}

/* The least quota of a group and its ancestors, which it visits by cutting `group` short at each slash.
 * Walking up also finds the quota of a container that sees its own group mounted as the root. */
static long lineage_cpus(const char *mount, char *group, bool version_2) {
    long least = LONG_MAX;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        char folder[PATH_MAX];
        int length = snprintf(folder, sizeof folder, "%s%s%s", mount, version_2 ? "" : "/cpu", group);
        long cpus = length < (int)sizeof folder ? group_cpus(folder, version_2) : LONG_MAX;
        if (cpus < least) least = cpus;
    }
    return least;
}

static bool lists_cpu(char *controllers) {
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "cpu") == 0) return true;
    return false;
}

/* A line is "id:controllers:group", and version 2 lists no controllers. */
static long line_cpus(const char *mount, char *line) {
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (!line) return LONG_MAX;
    bool version_2 = *controllers == '\0';
    if (!version_2 && !lists_cpu(controllers)) return LONG_MAX;
    return lineage_cpus(mount, strsep(&line, "\n"), version_2);
}

long kn_cgroup_cpus(const char *membership, const char *mount) {
    long least = LONG_MAX;
    FILE *file = fopen(membership, "re");
    if (!file) return least;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        long cpus = line_cpus(mount, line);
        if (cpus < least) least = cpus;
    }
    fclose(file);
    return least;
}
