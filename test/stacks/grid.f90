! Allocates from a module's procedure, called by a contained one.
module grid
    use iso_c_binding
    implicit none
    interface
        integer(c_int) function start(flags) bind(c, name='cuInit')
            import
            integer(c_int), value :: flags
        end function
        integer(c_int) function retain(context, device) bind(c, name='cuDevicePrimaryCtxRetain')
            import
            type(c_ptr) :: context
            integer(c_int), value :: device
        end function
        integer(c_int) function use_context(context) bind(c, name='cuCtxSetCurrent')
            import
            type(c_ptr), value :: context
        end function
        integer(c_int) function take(ptr, bytes) bind(c, name='cuMemAlloc_v2')
            import
            type(c_ptr) :: ptr
            integer(c_size_t), value :: bytes
        end function
    end interface
contains
    subroutine allocate_fields()
        type(c_ptr) :: ptr
        if (take(ptr, 3145728_c_size_t) /= 0) error stop ! /* fields */
    end subroutine
end module

program ocean
    use grid
    type(c_ptr) :: context
    if (start(0) /= 0) error stop
    if (retain(context, 0) /= 0) error stop
    if (use_context(context) /= 0) error stop
    call prepare() ! /* program */
contains
    subroutine prepare()
        call allocate_fields() ! /* contained */
    end subroutine
end program
