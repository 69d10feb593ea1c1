"""The configuration file, which names a site's broker and files once for all commands."""
