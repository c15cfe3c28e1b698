/* What the Debian converter and the stages after it agree on. */
#pragma once

#define DEB_INFO_FOLDER "var/lib/dpkg/info"
/* On the slim base each package's control file is there too, to make dpkg's status file from. */
#define DEB_CONTROL_ENDING ".control"

/* The folders at the root whose content goes under /usr, and which must be links to there. Ends with null. */
extern const char *const deb_merged_folders[];
