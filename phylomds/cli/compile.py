import click

from phylomds.cli.common import subcommand
lazy from phylomds.cli.warm_up import JOBS
lazy from phylomds.runtime.compilers import compile_in_shares
lazy from phylomds.runtime.kernel_cache import cache_folder, cache_is_writable, portable_levels
lazy from phylomds.runtime.messages import log


@subcommand
@click.option("--portable", is_flag=True, help="Compile for every common CPU of this architecture.")
def command(portable: bool) -> None:
    """Compile the kernels ahead of time.

    They go to PHYLOMDS_CACHE_DIR, or to your cache folder. They are for this CPU alone, unless
    they are portable.

    Example: phylomds compile
    """
    if not cache_is_writable():
        raise OSError(0, "cannot be written; set PHYLOMDS_CACHE_DIR", cache_folder().parent)
    if portable and not portable_levels():
        raise click.UsageError("--portable is for x86-64 and 64-bit ARM.")
    compile_in_shares("phylomds.cli.warm_up", [*JOBS], {})
    log.info(f"the kernels are ready in {cache_folder()}")
    # This CPU may be unable to run a level's code, so the jobs are not done again.
    files = sorted(map(str, cache_folder().glob("*.kernel")))
    for level in portable_levels() if portable else ():
        target = {"NUMBA_CPU_NAME": level, "NUMBA_CPU_FEATURES": ""}
        compile_in_shares("phylomds.runtime.compilers", files, target)
        log.info(f"the kernels for {level} are ready too")
