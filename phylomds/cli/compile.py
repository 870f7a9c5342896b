from phylomds.cli.common import subcommand


@subcommand
def command() -> None:
    """Compile the kernels for this CPU ahead of time.

    They go to PHYLOMDS_CACHE_DIR, or to your cache folder. On a cluster, run this once on each
    kind of node.

    Example: phylomds compile
    """
    from phylomds.cli.warm_up import warm_up
    from phylomds.runtime.kernel_cache import cache_folder, cache_is_writable
    from phylomds.runtime.messages import log

    if not cache_is_writable():
        raise OSError(0, "cannot be written; set PHYLOMDS_CACHE_DIR", cache_folder().parent)
    warm_up()
    log.info(f"the kernels are ready in {cache_folder()}")
