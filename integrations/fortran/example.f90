! A grid with a halo, in managed memory.
program example
    use, intrinsic :: iso_fortran_env, only: int64, real64
    use weir
    implicit none
    real(real64), pointer, contiguous :: grid(:, :)
    integer(int64) :: bytes

    call weir_allocate(grid, [65, 33], WEIR_MANAGED, lower=[0, 0])
    grid = 0
    grid(1:64, 1:32) = 1
    if (weir_stat('managed.live_bytes', bytes) /= WEIR_OK) error stop
    print '(a, i0, a, i0, a)', 'The sum is ', nint(sum(grid)), ', in ', bytes, ' bytes.'
    call weir_deallocate(grid)
end program
