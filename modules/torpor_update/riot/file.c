/*
 * SPDX-License-Identifier: MIT
 */

/* A native node has no slots. Its image goes to a file in the host's folder `nvm0`. */

#include "vfs_default.h"
#include "xfa.h"

XFA_USE(char *, suit_storage_files_reg);
XFA(char *, suit_storage_files_reg, 0) torpor_update_file = VFS_DEFAULT_DATA "/firmware";
