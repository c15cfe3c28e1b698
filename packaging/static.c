/* Linked only into the static binary. */
#include <nss.h>

/* Any other service that the host's nsswitch.conf names is a module for the host's own libc, which would
 * crash ours. These are built in. */
__attribute__((constructor)) static void use_built_in_name_services(void)
{
    __nss_configure_lookup("hosts", "files dns");
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("services", "files");
}
