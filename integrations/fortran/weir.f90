! fypp writes weir.f90 from weir.fypp. The result is stored, so that building weir needs no Python.
! weir for Fortran 2008: arrays in weir's memory, and the C calls that go with them.
!
! A stream is a type(c_ptr) that holds the vendor's handle; c_null_ptr is the legacy default stream.
! Each function returns a status, as its namesake in the C headers does.
module weir
    use, intrinsic :: iso_c_binding
    use, intrinsic :: iso_fortran_env, only: error_unit, int32, int64, output_unit, real32, real64
    implicit none
    private

    public :: WEIR_OK, WEIR_ERR_INVALID, WEIR_ERR_NO_MEMORY, WEIR_ERR_NOT_OWNED, WEIR_ERR_CONFIG
    public :: WEIR_ERR_BACKEND, WEIR_ERR_UNSUPPORTED, WEIR_ERR_STATE
    public :: WEIR_HOST, WEIR_DEVICE, WEIR_MANAGED, WEIR_PINNED, WEIR_CURRENT_DEVICE
    public :: WEIR_STREAM_GLOBAL_BLOCKING, WEIR_STREAM_DEFAULT_BLOCKING, WEIR_STREAM_NONBLOCKING
    public :: WEIR_COPY_AUTO, WEIR_COPY_HOST_TO_DEVICE, WEIR_COPY_DEVICE_TO_HOST, WEIR_COPY_DEVICE_TO_DEVICE
    public :: weir_allocate, weir_deallocate, weir_record_use, weir_trim, weir_memcpy, weir_memcpy_async
    public :: weir_init, weir_shutdown, weir_stat, weir_last_error, weir_version
    public :: weir_label_push, weir_label_pop, weir_stats_print
    public :: weir_stream_create, weir_stream_destroy, weir_stream_synchronize
    public :: weir_stream_register, weir_stream_unregister

    enum, bind(c)
        enumerator :: WEIR_OK, WEIR_ERR_INVALID, WEIR_ERR_NO_MEMORY, WEIR_ERR_NOT_OWNED, WEIR_ERR_CONFIG
        enumerator :: WEIR_ERR_BACKEND, WEIR_ERR_UNSUPPORTED, WEIR_ERR_STATE
    end enum
    enum, bind(c)
        enumerator :: WEIR_HOST, WEIR_DEVICE, WEIR_MANAGED, WEIR_PINNED
    end enum
    enum, bind(c)
        enumerator :: WEIR_STREAM_GLOBAL_BLOCKING, WEIR_STREAM_DEFAULT_BLOCKING, WEIR_STREAM_NONBLOCKING
    end enum
    enum, bind(c)
        enumerator :: WEIR_COPY_AUTO, WEIR_COPY_HOST_TO_DEVICE, WEIR_COPY_DEVICE_TO_HOST, WEIR_COPY_DEVICE_TO_DEVICE
    end enum
    integer(c_int), parameter :: WEIR_CURRENT_DEVICE = -1

    !> call weir_allocate(array, upper, kind [, lower] [, stream] [, stat] [, errmsg])
    !!
    !! Points `array` at new memory with these bounds, as weir_malloc or, given a stream, as weir_malloc_async.
    !! On failure `array` is null, and the program stops unless `stat` is present.
    interface weir_allocate
        module procedure allocate_real_real32_1_int32
        module procedure allocate_real_real32_1_int64
        module procedure allocate_real_real32_2_int32
        module procedure allocate_real_real32_2_int64
        module procedure allocate_real_real32_3_int32
        module procedure allocate_real_real32_3_int64
        module procedure allocate_real_real32_4_int32
        module procedure allocate_real_real32_4_int64
        module procedure allocate_real_real32_5_int32
        module procedure allocate_real_real32_5_int64
        module procedure allocate_real_real32_6_int32
        module procedure allocate_real_real32_6_int64
        module procedure allocate_real_real32_7_int32
        module procedure allocate_real_real32_7_int64
        module procedure allocate_real_real64_1_int32
        module procedure allocate_real_real64_1_int64
        module procedure allocate_real_real64_2_int32
        module procedure allocate_real_real64_2_int64
        module procedure allocate_real_real64_3_int32
        module procedure allocate_real_real64_3_int64
        module procedure allocate_real_real64_4_int32
        module procedure allocate_real_real64_4_int64
        module procedure allocate_real_real64_5_int32
        module procedure allocate_real_real64_5_int64
        module procedure allocate_real_real64_6_int32
        module procedure allocate_real_real64_6_int64
        module procedure allocate_real_real64_7_int32
        module procedure allocate_real_real64_7_int64
        module procedure allocate_complex_real32_1_int32
        module procedure allocate_complex_real32_1_int64
        module procedure allocate_complex_real32_2_int32
        module procedure allocate_complex_real32_2_int64
        module procedure allocate_complex_real32_3_int32
        module procedure allocate_complex_real32_3_int64
        module procedure allocate_complex_real32_4_int32
        module procedure allocate_complex_real32_4_int64
        module procedure allocate_complex_real32_5_int32
        module procedure allocate_complex_real32_5_int64
        module procedure allocate_complex_real32_6_int32
        module procedure allocate_complex_real32_6_int64
        module procedure allocate_complex_real32_7_int32
        module procedure allocate_complex_real32_7_int64
        module procedure allocate_complex_real64_1_int32
        module procedure allocate_complex_real64_1_int64
        module procedure allocate_complex_real64_2_int32
        module procedure allocate_complex_real64_2_int64
        module procedure allocate_complex_real64_3_int32
        module procedure allocate_complex_real64_3_int64
        module procedure allocate_complex_real64_4_int32
        module procedure allocate_complex_real64_4_int64
        module procedure allocate_complex_real64_5_int32
        module procedure allocate_complex_real64_5_int64
        module procedure allocate_complex_real64_6_int32
        module procedure allocate_complex_real64_6_int64
        module procedure allocate_complex_real64_7_int32
        module procedure allocate_complex_real64_7_int64
        module procedure allocate_integer_int32_1_int32
        module procedure allocate_integer_int32_1_int64
        module procedure allocate_integer_int32_2_int32
        module procedure allocate_integer_int32_2_int64
        module procedure allocate_integer_int32_3_int32
        module procedure allocate_integer_int32_3_int64
        module procedure allocate_integer_int32_4_int32
        module procedure allocate_integer_int32_4_int64
        module procedure allocate_integer_int32_5_int32
        module procedure allocate_integer_int32_5_int64
        module procedure allocate_integer_int32_6_int32
        module procedure allocate_integer_int32_6_int64
        module procedure allocate_integer_int32_7_int32
        module procedure allocate_integer_int32_7_int64
        module procedure allocate_integer_int64_1_int32
        module procedure allocate_integer_int64_1_int64
        module procedure allocate_integer_int64_2_int32
        module procedure allocate_integer_int64_2_int64
        module procedure allocate_integer_int64_3_int32
        module procedure allocate_integer_int64_3_int64
        module procedure allocate_integer_int64_4_int32
        module procedure allocate_integer_int64_4_int64
        module procedure allocate_integer_int64_5_int32
        module procedure allocate_integer_int64_5_int64
        module procedure allocate_integer_int64_6_int32
        module procedure allocate_integer_int64_6_int64
        module procedure allocate_integer_int64_7_int32
        module procedure allocate_integer_int64_7_int64
    end interface

    !> call weir_deallocate(array [, stream] [, stat] [, errmsg])
    !!
    !! Frees and nullifies `array`, as weir_free or, given a stream, as weir_free_async. A null array is ignored.
    !! On failure `array` is unchanged, and the program stops unless `stat` is present.
    interface weir_deallocate
        module procedure deallocate_real_real32_1
        module procedure deallocate_real_real32_2
        module procedure deallocate_real_real32_3
        module procedure deallocate_real_real32_4
        module procedure deallocate_real_real32_5
        module procedure deallocate_real_real32_6
        module procedure deallocate_real_real32_7
        module procedure deallocate_real_real64_1
        module procedure deallocate_real_real64_2
        module procedure deallocate_real_real64_3
        module procedure deallocate_real_real64_4
        module procedure deallocate_real_real64_5
        module procedure deallocate_real_real64_6
        module procedure deallocate_real_real64_7
        module procedure deallocate_complex_real32_1
        module procedure deallocate_complex_real32_2
        module procedure deallocate_complex_real32_3
        module procedure deallocate_complex_real32_4
        module procedure deallocate_complex_real32_5
        module procedure deallocate_complex_real32_6
        module procedure deallocate_complex_real32_7
        module procedure deallocate_complex_real64_1
        module procedure deallocate_complex_real64_2
        module procedure deallocate_complex_real64_3
        module procedure deallocate_complex_real64_4
        module procedure deallocate_complex_real64_5
        module procedure deallocate_complex_real64_6
        module procedure deallocate_complex_real64_7
        module procedure deallocate_integer_int32_1
        module procedure deallocate_integer_int32_2
        module procedure deallocate_integer_int32_3
        module procedure deallocate_integer_int32_4
        module procedure deallocate_integer_int32_5
        module procedure deallocate_integer_int32_6
        module procedure deallocate_integer_int32_7
        module procedure deallocate_integer_int64_1
        module procedure deallocate_integer_int64_2
        module procedure deallocate_integer_int64_3
        module procedure deallocate_integer_int64_4
        module procedure deallocate_integer_int64_5
        module procedure deallocate_integer_int64_6
        module procedure deallocate_integer_int64_7
    end interface

    interface
        integer(c_int) function weir_shutdown() bind(c)
            import
        end function

        integer(c_int) function weir_version() bind(c)
            import
        end function

        integer(c_int) function weir_trim() bind(c)
            import
        end function

        integer(c_int) function weir_record_use(ptr, stream) bind(c)
            import
            type(c_ptr), value :: ptr, stream
        end function

        integer(c_int) function weir_memcpy(to, from, bytes, direction) bind(c)
            import
            type(c_ptr), value :: to, from
            integer(c_size_t), value :: bytes
            integer(c_int), value :: direction
        end function

        integer(c_int) function weir_memcpy_async(to, from, bytes, direction, stream) bind(c)
            import
            type(c_ptr), value :: to, from, stream
            integer(c_size_t), value :: bytes
            integer(c_int), value :: direction
        end function

        integer(c_int) function weir_stream_create(type, device, stream) bind(c)
            import
            integer(c_int), value :: type, device
            type(c_ptr), intent(out) :: stream
        end function

        integer(c_int) function weir_stream_destroy(stream) bind(c)
            import
            type(c_ptr), value :: stream
        end function

        integer(c_int) function weir_stream_synchronize(stream) bind(c)
            import
            type(c_ptr), value :: stream
        end function

        integer(c_int) function weir_stream_register(stream) bind(c)
            import
            type(c_ptr), value :: stream
        end function

        integer(c_int) function weir_stream_unregister(stream) bind(c)
            import
            type(c_ptr), value :: stream
        end function

        integer(c_int) function c_malloc(ptr, bytes, kind) bind(c, name='weir_malloc')
            import
            type(c_ptr), intent(out) :: ptr
            integer(c_size_t), value :: bytes
            integer(c_int), value :: kind
        end function

        integer(c_int) function c_malloc_async(ptr, bytes, kind, stream) bind(c, name='weir_malloc_async')
            import
            type(c_ptr), intent(out) :: ptr
            integer(c_size_t), value :: bytes
            integer(c_int), value :: kind
            type(c_ptr), value :: stream
        end function

        integer(c_int) function c_free(ptr) bind(c, name='weir_free')
            import
            type(c_ptr), value :: ptr
        end function

        integer(c_int) function c_free_async(ptr, stream) bind(c, name='weir_free_async')
            import
            type(c_ptr), value :: ptr, stream
        end function

        integer(c_int) function c_init(conf) bind(c, name='weir_init')
            import
            character(kind=c_char), intent(in) :: conf(*)
        end function

        integer(c_int) function c_stat(name, value) bind(c, name='weir_stat')
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int64_t), intent(inout) :: value
        end function

        integer(c_int) function c_label_push(name) bind(c, name='weir_label_push')
            import
            character(kind=c_char), intent(in) :: name(*)
        end function

        integer(c_int) function c_label_pop() bind(c, name='weir_label_pop')
            import
        end function

        integer(c_int) function c_stats_print(flags, writer, context) bind(c, name='weir_stats_print')
            import
            integer(c_int), value :: flags
            type(c_funptr), value :: writer
            type(c_ptr), value :: context
        end function

        type(c_ptr) function c_last_error() bind(c, name='weir_last_error')
            import
        end function

        integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
            import
            type(c_ptr), value :: text
        end function
    end interface

    ! Where weir_stats_print writes, and how that went.
    type :: destination
        integer :: unit = output_unit
        integer :: iostat = 0
        character(256) :: iomsg = ''
    end type

    ! An array of size zero has no block, but must still be associated. It points here.
    complex(real64), target, save :: nothing

contains

    ! Every procedure is recursive, which keeps its variables on the stack and so makes it thread-safe.

    recursive integer function weir_init(conf)
        character(*), intent(in), optional :: conf
        if (present(conf)) then
            weir_init = c_init(trim(conf) // c_null_char)
        else
            weir_init = c_init(c_null_char)
        end if
    end function

    recursive integer function weir_stat(name, value)
        character(*), intent(in) :: name
        integer(int64), intent(out) :: value
        value = 0
        weir_stat = c_stat(trim(name) // c_null_char, value)
    end function

    !> Labels what this thread allocates until weir_label_pop. These three stop on failure unless `stat` is present.
    recursive subroutine weir_label_push(name, stat, errmsg)
        character(*), intent(in) :: name
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_label_push(trim(name) // c_null_char), stat, errmsg)
    end subroutine

    recursive subroutine weir_label_pop(stat, errmsg)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_label_pop(), stat, errmsg)
    end subroutine

    !> Writes where the memory is and the live blocks by label, to `unit` or else to output_unit.
    recursive subroutine weir_stats_print(unit, json, stat, errmsg)
        integer, intent(in), optional :: unit
        logical, intent(in), optional :: json
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(destination), target :: to
        integer(c_int) :: flags
        flags = 0
        if (present(json)) flags = merge(1, 0, json)
        if (present(unit)) to%unit = unit
        call report(c_stats_print(flags, c_funloc(write_lines), c_loc(to)), stat, errmsg)
        if (to%iostat /= 0) call fail(WEIR_ERR_STATE, 'cannot write the statistics: ' // trim(to%iomsg), stat, errmsg)
    end subroutine

    recursive subroutine write_lines(text, bytes, context) bind(c, name='')
        character(kind=c_char), intent(in) :: text(*)
        integer(c_size_t), value :: bytes
        type(c_ptr), value :: context
        type(destination), pointer :: to
        integer(c_size_t) :: first, last
        call c_f_pointer(context, to)
        first = 1
        do last = 1, bytes
            if (text(last) /= c_new_line .or. to%iostat /= 0) cycle
            write(to%unit, '(*(a))', iostat=to%iostat, iomsg=to%iomsg) text(first:last - 1)
            first = last + 1
        end do
    end subroutine

    !> The cause of this thread's last failure in a function of this module.
    recursive function weir_last_error() result(text)
        character(:), allocatable :: text
        call copy_last_error(text)
    end function

    ! gfortran keeps the length of a function's result in static memory, so threads must use a subroutine.
    recursive subroutine copy_last_error(text)
        character(:), allocatable, intent(out) :: text
        character(kind=c_char), pointer :: letters(:)
        call c_f_pointer(c_last_error(), letters, [c_strlen(c_last_error())])
        allocate(character(size(letters)) :: text)
        text(:) = transfer(letters, text)
    end subroutine

    recursive subroutine fail(status, message, stat, errmsg)
        integer, intent(in) :: status
        character(*), intent(in) :: message
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        if (.not. present(stat)) then
            write(error_unit, '(2a)') 'weir: ', message
            flush(error_unit)
            error stop 1
        end if
        stat = status
        if (present(errmsg)) errmsg = message
    end subroutine

    recursive subroutine report(status, stat, errmsg)
        integer, intent(in) :: status
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        character(:), allocatable :: message
        if (status /= WEIR_OK) then
            call copy_last_error(message)
            call fail(status, message, stat, errmsg)
        else if (present(stat)) then
            stat = WEIR_OK
        end if
    end subroutine

    ! The number of elements within the bounds, or -1 if that is more than `most`.
    pure recursive integer(int64) function count_of(first, last, most)
        integer(int64), intent(in) :: first(:), last(:), most
        integer :: axis
        count_of = merge(0_int64, 1_int64, any(last < first))
        do axis = 1, size(first)
            if (count_of <= 0) return
            if (first(axis) < 0 .and. last(axis) >= huge(last) + min(first(axis), 0_int64)) then
                count_of = -1
            else if (last(axis) - first(axis) >= most / count_of) then
                count_of = -1
            else
                count_of = count_of * (last(axis) - first(axis) + 1)
            end if
        end do
    end function

    ! All of weir_allocate that does not depend on the array's type. `address` is null after a failure.
    recursive subroutine take_int32(element_bits, upper, kind, lower, stream, stat, errmsg, first, last, address, &
                                      count)
        integer, intent(in) :: element_bits, kind
        integer(int32), intent(in) :: upper(:)
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), intent(out) :: first(:), last(:), count
        type(c_ptr), intent(out) :: address
        logical :: fits_rank
        integer :: status
        address = c_null_ptr
        fits_rank = size(upper) == size(last)
        if (present(lower)) fits_rank = fits_rank .and. size(lower) == size(first)
        if (.not. fits_rank) then
            call fail(WEIR_ERR_INVALID, 'the bounds need one element for each dimension of the array', stat, errmsg)
            return
        end if
        last = upper
        first = 1
        if (present(lower)) first = lower
        count = count_of(first, last, huge(0_c_size_t) / (element_bits / 8))
        if (count < 0) then
            call fail(WEIR_ERR_INVALID, 'the size of the array in bytes does not fit in 63 bits', stat, errmsg)
            return
        end if
        if (present(stream)) then
            status = c_malloc_async(address, count * (element_bits / 8), kind, stream)
        else
            status = c_malloc(address, count * (element_bits / 8), kind)
        end if
        if (status == WEIR_OK .and. count == 0) address = c_loc(nothing)
        call report(status, stat, errmsg)
    end subroutine

    ! All of weir_allocate that does not depend on the array's type. `address` is null after a failure.
    recursive subroutine take_int64(element_bits, upper, kind, lower, stream, stat, errmsg, first, last, address, &
                                      count)
        integer, intent(in) :: element_bits, kind
        integer(int64), intent(in) :: upper(:)
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), intent(out) :: first(:), last(:), count
        type(c_ptr), intent(out) :: address
        logical :: fits_rank
        integer :: status
        address = c_null_ptr
        fits_rank = size(upper) == size(last)
        if (present(lower)) fits_rank = fits_rank .and. size(lower) == size(first)
        if (.not. fits_rank) then
            call fail(WEIR_ERR_INVALID, 'the bounds need one element for each dimension of the array', stat, errmsg)
            return
        end if
        last = upper
        first = 1
        if (present(lower)) first = lower
        count = count_of(first, last, huge(0_c_size_t) / (element_bits / 8))
        if (count < 0) then
            call fail(WEIR_ERR_INVALID, 'the size of the array in bytes does not fit in 63 bits', stat, errmsg)
            return
        end if
        if (present(stream)) then
            status = c_malloc_async(address, count * (element_bits / 8), kind, stream)
        else
            status = c_malloc(address, count * (element_bits / 8), kind)
        end if
        if (status == WEIR_OK .and. count == 0) address = c_loc(nothing)
        call report(status, stat, errmsg)
    end subroutine

    ! The same for weir_deallocate. A section with gaps may start where its block does, so weir could not tell.
    recursive logical function gave_back(address, has_gaps, stream, stat, errmsg)
        type(c_ptr), intent(in) :: address
        logical, intent(in) :: has_gaps
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer :: status
        gave_back = .false.
        if (has_gaps) then
            call fail(WEIR_ERR_NOT_OWNED, 'cannot deallocate a section of an array; pass the whole', stat, errmsg)
            return
        end if
        if (present(stream)) then
            status = c_free_async(address, stream)
        else
            status = c_free(address)
        end if
        gave_back = status == WEIR_OK
        call report(status, stat, errmsg)
    end function

    recursive subroutine allocate_real_real32_1_int32(array, upper, kind, lower, stream, stat, errmsg)
        real(real32), pointer, intent(out) :: array(:)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real32), pointer :: flat(:)
        integer(int64) :: l(1), u(1), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1)) => flat
    end subroutine

    recursive subroutine allocate_real_real32_1_int64(array, upper, kind, lower, stream, stat, errmsg)
        real(real32), pointer, intent(out) :: array(:)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real32), pointer :: flat(:)
        integer(int64) :: l(1), u(1), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1)) => flat
    end subroutine

    recursive subroutine allocate_real_real32_2_int32(array, upper, kind, lower, stream, stat, errmsg)
        real(real32), pointer, intent(out) :: array(:, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real32), pointer :: flat(:)
        integer(int64) :: l(2), u(2), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2)) => flat
    end subroutine

    recursive subroutine allocate_real_real32_2_int64(array, upper, kind, lower, stream, stat, errmsg)
        real(real32), pointer, intent(out) :: array(:, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real32), pointer :: flat(:)
        integer(int64) :: l(2), u(2), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2)) => flat
    end subroutine

    recursive subroutine allocate_real_real32_3_int32(array, upper, kind, lower, stream, stat, errmsg)
        real(real32), pointer, intent(out) :: array(:, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real32), pointer :: flat(:)
        integer(int64) :: l(3), u(3), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    end subroutine

    recursive subroutine allocate_real_real32_3_int64(array, upper, kind, lower, stream, stat, errmsg)
        real(real32), pointer, intent(out) :: array(:, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real32), pointer :: flat(:)
        integer(int64) :: l(3), u(3), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    end subroutine

    recursive subroutine allocate_real_real32_4_int32(array, upper, kind, lower, stream, stat, errmsg)
        real(real32), pointer, intent(out) :: array(:, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real32), pointer :: flat(:)
        integer(int64) :: l(4), u(4), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    end subroutine

    recursive subroutine allocate_real_real32_4_int64(array, upper, kind, lower, stream, stat, errmsg)
        real(real32), pointer, intent(out) :: array(:, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real32), pointer :: flat(:)
        integer(int64) :: l(4), u(4), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    end subroutine

    recursive subroutine allocate_real_real32_5_int32(array, upper, kind, lower, stream, stat, errmsg)
        real(real32), pointer, intent(out) :: array(:, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real32), pointer :: flat(:)
        integer(int64) :: l(5), u(5), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    end subroutine

    recursive subroutine allocate_real_real32_5_int64(array, upper, kind, lower, stream, stat, errmsg)
        real(real32), pointer, intent(out) :: array(:, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real32), pointer :: flat(:)
        integer(int64) :: l(5), u(5), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    end subroutine

    recursive subroutine allocate_real_real32_6_int32(array, upper, kind, lower, stream, stat, errmsg)
        real(real32), pointer, intent(out) :: array(:, :, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real32), pointer :: flat(:)
        integer(int64) :: l(6), u(6), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    end subroutine

    recursive subroutine allocate_real_real32_6_int64(array, upper, kind, lower, stream, stat, errmsg)
        real(real32), pointer, intent(out) :: array(:, :, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real32), pointer :: flat(:)
        integer(int64) :: l(6), u(6), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    end subroutine

    recursive subroutine allocate_real_real32_7_int32(array, upper, kind, lower, stream, stat, errmsg)
        real(real32), pointer, intent(out) :: array(:, :, :, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real32), pointer :: flat(:)
        integer(int64) :: l(7), u(7), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end subroutine

    recursive subroutine allocate_real_real32_7_int64(array, upper, kind, lower, stream, stat, errmsg)
        real(real32), pointer, intent(out) :: array(:, :, :, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real32), pointer :: flat(:)
        integer(int64) :: l(7), u(7), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end subroutine

    recursive subroutine allocate_real_real64_1_int32(array, upper, kind, lower, stream, stat, errmsg)
        real(real64), pointer, intent(out) :: array(:)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), pointer :: flat(:)
        integer(int64) :: l(1), u(1), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1)) => flat
    end subroutine

    recursive subroutine allocate_real_real64_1_int64(array, upper, kind, lower, stream, stat, errmsg)
        real(real64), pointer, intent(out) :: array(:)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), pointer :: flat(:)
        integer(int64) :: l(1), u(1), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1)) => flat
    end subroutine

    recursive subroutine allocate_real_real64_2_int32(array, upper, kind, lower, stream, stat, errmsg)
        real(real64), pointer, intent(out) :: array(:, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), pointer :: flat(:)
        integer(int64) :: l(2), u(2), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2)) => flat
    end subroutine

    recursive subroutine allocate_real_real64_2_int64(array, upper, kind, lower, stream, stat, errmsg)
        real(real64), pointer, intent(out) :: array(:, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), pointer :: flat(:)
        integer(int64) :: l(2), u(2), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2)) => flat
    end subroutine

    recursive subroutine allocate_real_real64_3_int32(array, upper, kind, lower, stream, stat, errmsg)
        real(real64), pointer, intent(out) :: array(:, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), pointer :: flat(:)
        integer(int64) :: l(3), u(3), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    end subroutine

    recursive subroutine allocate_real_real64_3_int64(array, upper, kind, lower, stream, stat, errmsg)
        real(real64), pointer, intent(out) :: array(:, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), pointer :: flat(:)
        integer(int64) :: l(3), u(3), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    end subroutine

    recursive subroutine allocate_real_real64_4_int32(array, upper, kind, lower, stream, stat, errmsg)
        real(real64), pointer, intent(out) :: array(:, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), pointer :: flat(:)
        integer(int64) :: l(4), u(4), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    end subroutine

    recursive subroutine allocate_real_real64_4_int64(array, upper, kind, lower, stream, stat, errmsg)
        real(real64), pointer, intent(out) :: array(:, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), pointer :: flat(:)
        integer(int64) :: l(4), u(4), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    end subroutine

    recursive subroutine allocate_real_real64_5_int32(array, upper, kind, lower, stream, stat, errmsg)
        real(real64), pointer, intent(out) :: array(:, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), pointer :: flat(:)
        integer(int64) :: l(5), u(5), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    end subroutine

    recursive subroutine allocate_real_real64_5_int64(array, upper, kind, lower, stream, stat, errmsg)
        real(real64), pointer, intent(out) :: array(:, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), pointer :: flat(:)
        integer(int64) :: l(5), u(5), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    end subroutine

    recursive subroutine allocate_real_real64_6_int32(array, upper, kind, lower, stream, stat, errmsg)
        real(real64), pointer, intent(out) :: array(:, :, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), pointer :: flat(:)
        integer(int64) :: l(6), u(6), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    end subroutine

    recursive subroutine allocate_real_real64_6_int64(array, upper, kind, lower, stream, stat, errmsg)
        real(real64), pointer, intent(out) :: array(:, :, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), pointer :: flat(:)
        integer(int64) :: l(6), u(6), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    end subroutine

    recursive subroutine allocate_real_real64_7_int32(array, upper, kind, lower, stream, stat, errmsg)
        real(real64), pointer, intent(out) :: array(:, :, :, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), pointer :: flat(:)
        integer(int64) :: l(7), u(7), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end subroutine

    recursive subroutine allocate_real_real64_7_int64(array, upper, kind, lower, stream, stat, errmsg)
        real(real64), pointer, intent(out) :: array(:, :, :, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), pointer :: flat(:)
        integer(int64) :: l(7), u(7), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end subroutine

    recursive subroutine allocate_complex_real32_1_int32(array, upper, kind, lower, stream, stat, errmsg)
        complex(real32), pointer, intent(out) :: array(:)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real32), pointer :: flat(:)
        integer(int64) :: l(1), u(1), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1)) => flat
    end subroutine

    recursive subroutine allocate_complex_real32_1_int64(array, upper, kind, lower, stream, stat, errmsg)
        complex(real32), pointer, intent(out) :: array(:)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real32), pointer :: flat(:)
        integer(int64) :: l(1), u(1), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1)) => flat
    end subroutine

    recursive subroutine allocate_complex_real32_2_int32(array, upper, kind, lower, stream, stat, errmsg)
        complex(real32), pointer, intent(out) :: array(:, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real32), pointer :: flat(:)
        integer(int64) :: l(2), u(2), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2)) => flat
    end subroutine

    recursive subroutine allocate_complex_real32_2_int64(array, upper, kind, lower, stream, stat, errmsg)
        complex(real32), pointer, intent(out) :: array(:, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real32), pointer :: flat(:)
        integer(int64) :: l(2), u(2), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2)) => flat
    end subroutine

    recursive subroutine allocate_complex_real32_3_int32(array, upper, kind, lower, stream, stat, errmsg)
        complex(real32), pointer, intent(out) :: array(:, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real32), pointer :: flat(:)
        integer(int64) :: l(3), u(3), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    end subroutine

    recursive subroutine allocate_complex_real32_3_int64(array, upper, kind, lower, stream, stat, errmsg)
        complex(real32), pointer, intent(out) :: array(:, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real32), pointer :: flat(:)
        integer(int64) :: l(3), u(3), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    end subroutine

    recursive subroutine allocate_complex_real32_4_int32(array, upper, kind, lower, stream, stat, errmsg)
        complex(real32), pointer, intent(out) :: array(:, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real32), pointer :: flat(:)
        integer(int64) :: l(4), u(4), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    end subroutine

    recursive subroutine allocate_complex_real32_4_int64(array, upper, kind, lower, stream, stat, errmsg)
        complex(real32), pointer, intent(out) :: array(:, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real32), pointer :: flat(:)
        integer(int64) :: l(4), u(4), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    end subroutine

    recursive subroutine allocate_complex_real32_5_int32(array, upper, kind, lower, stream, stat, errmsg)
        complex(real32), pointer, intent(out) :: array(:, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real32), pointer :: flat(:)
        integer(int64) :: l(5), u(5), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    end subroutine

    recursive subroutine allocate_complex_real32_5_int64(array, upper, kind, lower, stream, stat, errmsg)
        complex(real32), pointer, intent(out) :: array(:, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real32), pointer :: flat(:)
        integer(int64) :: l(5), u(5), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    end subroutine

    recursive subroutine allocate_complex_real32_6_int32(array, upper, kind, lower, stream, stat, errmsg)
        complex(real32), pointer, intent(out) :: array(:, :, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real32), pointer :: flat(:)
        integer(int64) :: l(6), u(6), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    end subroutine

    recursive subroutine allocate_complex_real32_6_int64(array, upper, kind, lower, stream, stat, errmsg)
        complex(real32), pointer, intent(out) :: array(:, :, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real32), pointer :: flat(:)
        integer(int64) :: l(6), u(6), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    end subroutine

    recursive subroutine allocate_complex_real32_7_int32(array, upper, kind, lower, stream, stat, errmsg)
        complex(real32), pointer, intent(out) :: array(:, :, :, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real32), pointer :: flat(:)
        integer(int64) :: l(7), u(7), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end subroutine

    recursive subroutine allocate_complex_real32_7_int64(array, upper, kind, lower, stream, stat, errmsg)
        complex(real32), pointer, intent(out) :: array(:, :, :, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real32), pointer :: flat(:)
        integer(int64) :: l(7), u(7), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end subroutine

    recursive subroutine allocate_complex_real64_1_int32(array, upper, kind, lower, stream, stat, errmsg)
        complex(real64), pointer, intent(out) :: array(:)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real64), pointer :: flat(:)
        integer(int64) :: l(1), u(1), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1)) => flat
    end subroutine

    recursive subroutine allocate_complex_real64_1_int64(array, upper, kind, lower, stream, stat, errmsg)
        complex(real64), pointer, intent(out) :: array(:)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real64), pointer :: flat(:)
        integer(int64) :: l(1), u(1), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1)) => flat
    end subroutine

    recursive subroutine allocate_complex_real64_2_int32(array, upper, kind, lower, stream, stat, errmsg)
        complex(real64), pointer, intent(out) :: array(:, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real64), pointer :: flat(:)
        integer(int64) :: l(2), u(2), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2)) => flat
    end subroutine

    recursive subroutine allocate_complex_real64_2_int64(array, upper, kind, lower, stream, stat, errmsg)
        complex(real64), pointer, intent(out) :: array(:, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real64), pointer :: flat(:)
        integer(int64) :: l(2), u(2), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2)) => flat
    end subroutine

    recursive subroutine allocate_complex_real64_3_int32(array, upper, kind, lower, stream, stat, errmsg)
        complex(real64), pointer, intent(out) :: array(:, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real64), pointer :: flat(:)
        integer(int64) :: l(3), u(3), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    end subroutine

    recursive subroutine allocate_complex_real64_3_int64(array, upper, kind, lower, stream, stat, errmsg)
        complex(real64), pointer, intent(out) :: array(:, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real64), pointer :: flat(:)
        integer(int64) :: l(3), u(3), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    end subroutine

    recursive subroutine allocate_complex_real64_4_int32(array, upper, kind, lower, stream, stat, errmsg)
        complex(real64), pointer, intent(out) :: array(:, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real64), pointer :: flat(:)
        integer(int64) :: l(4), u(4), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    end subroutine

    recursive subroutine allocate_complex_real64_4_int64(array, upper, kind, lower, stream, stat, errmsg)
        complex(real64), pointer, intent(out) :: array(:, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real64), pointer :: flat(:)
        integer(int64) :: l(4), u(4), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    end subroutine

    recursive subroutine allocate_complex_real64_5_int32(array, upper, kind, lower, stream, stat, errmsg)
        complex(real64), pointer, intent(out) :: array(:, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real64), pointer :: flat(:)
        integer(int64) :: l(5), u(5), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    end subroutine

    recursive subroutine allocate_complex_real64_5_int64(array, upper, kind, lower, stream, stat, errmsg)
        complex(real64), pointer, intent(out) :: array(:, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real64), pointer :: flat(:)
        integer(int64) :: l(5), u(5), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    end subroutine

    recursive subroutine allocate_complex_real64_6_int32(array, upper, kind, lower, stream, stat, errmsg)
        complex(real64), pointer, intent(out) :: array(:, :, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real64), pointer :: flat(:)
        integer(int64) :: l(6), u(6), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    end subroutine

    recursive subroutine allocate_complex_real64_6_int64(array, upper, kind, lower, stream, stat, errmsg)
        complex(real64), pointer, intent(out) :: array(:, :, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real64), pointer :: flat(:)
        integer(int64) :: l(6), u(6), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    end subroutine

    recursive subroutine allocate_complex_real64_7_int32(array, upper, kind, lower, stream, stat, errmsg)
        complex(real64), pointer, intent(out) :: array(:, :, :, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real64), pointer :: flat(:)
        integer(int64) :: l(7), u(7), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end subroutine

    recursive subroutine allocate_complex_real64_7_int64(array, upper, kind, lower, stream, stat, errmsg)
        complex(real64), pointer, intent(out) :: array(:, :, :, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(real64), pointer :: flat(:)
        integer(int64) :: l(7), u(7), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end subroutine

    recursive subroutine allocate_integer_int32_1_int32(array, upper, kind, lower, stream, stat, errmsg)
        integer(int32), pointer, intent(out) :: array(:)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int32), pointer :: flat(:)
        integer(int64) :: l(1), u(1), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1)) => flat
    end subroutine

    recursive subroutine allocate_integer_int32_1_int64(array, upper, kind, lower, stream, stat, errmsg)
        integer(int32), pointer, intent(out) :: array(:)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int32), pointer :: flat(:)
        integer(int64) :: l(1), u(1), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1)) => flat
    end subroutine

    recursive subroutine allocate_integer_int32_2_int32(array, upper, kind, lower, stream, stat, errmsg)
        integer(int32), pointer, intent(out) :: array(:, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int32), pointer :: flat(:)
        integer(int64) :: l(2), u(2), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2)) => flat
    end subroutine

    recursive subroutine allocate_integer_int32_2_int64(array, upper, kind, lower, stream, stat, errmsg)
        integer(int32), pointer, intent(out) :: array(:, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int32), pointer :: flat(:)
        integer(int64) :: l(2), u(2), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2)) => flat
    end subroutine

    recursive subroutine allocate_integer_int32_3_int32(array, upper, kind, lower, stream, stat, errmsg)
        integer(int32), pointer, intent(out) :: array(:, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int32), pointer :: flat(:)
        integer(int64) :: l(3), u(3), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    end subroutine

    recursive subroutine allocate_integer_int32_3_int64(array, upper, kind, lower, stream, stat, errmsg)
        integer(int32), pointer, intent(out) :: array(:, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int32), pointer :: flat(:)
        integer(int64) :: l(3), u(3), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    end subroutine

    recursive subroutine allocate_integer_int32_4_int32(array, upper, kind, lower, stream, stat, errmsg)
        integer(int32), pointer, intent(out) :: array(:, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int32), pointer :: flat(:)
        integer(int64) :: l(4), u(4), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    end subroutine

    recursive subroutine allocate_integer_int32_4_int64(array, upper, kind, lower, stream, stat, errmsg)
        integer(int32), pointer, intent(out) :: array(:, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int32), pointer :: flat(:)
        integer(int64) :: l(4), u(4), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    end subroutine

    recursive subroutine allocate_integer_int32_5_int32(array, upper, kind, lower, stream, stat, errmsg)
        integer(int32), pointer, intent(out) :: array(:, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int32), pointer :: flat(:)
        integer(int64) :: l(5), u(5), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    end subroutine

    recursive subroutine allocate_integer_int32_5_int64(array, upper, kind, lower, stream, stat, errmsg)
        integer(int32), pointer, intent(out) :: array(:, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int32), pointer :: flat(:)
        integer(int64) :: l(5), u(5), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    end subroutine

    recursive subroutine allocate_integer_int32_6_int32(array, upper, kind, lower, stream, stat, errmsg)
        integer(int32), pointer, intent(out) :: array(:, :, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int32), pointer :: flat(:)
        integer(int64) :: l(6), u(6), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    end subroutine

    recursive subroutine allocate_integer_int32_6_int64(array, upper, kind, lower, stream, stat, errmsg)
        integer(int32), pointer, intent(out) :: array(:, :, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int32), pointer :: flat(:)
        integer(int64) :: l(6), u(6), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    end subroutine

    recursive subroutine allocate_integer_int32_7_int32(array, upper, kind, lower, stream, stat, errmsg)
        integer(int32), pointer, intent(out) :: array(:, :, :, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int32), pointer :: flat(:)
        integer(int64) :: l(7), u(7), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end subroutine

    recursive subroutine allocate_integer_int32_7_int64(array, upper, kind, lower, stream, stat, errmsg)
        integer(int32), pointer, intent(out) :: array(:, :, :, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int32), pointer :: flat(:)
        integer(int64) :: l(7), u(7), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end subroutine

    recursive subroutine allocate_integer_int64_1_int32(array, upper, kind, lower, stream, stat, errmsg)
        integer(int64), pointer, intent(out) :: array(:)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), pointer :: flat(:)
        integer(int64) :: l(1), u(1), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1)) => flat
    end subroutine

    recursive subroutine allocate_integer_int64_1_int64(array, upper, kind, lower, stream, stat, errmsg)
        integer(int64), pointer, intent(out) :: array(:)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), pointer :: flat(:)
        integer(int64) :: l(1), u(1), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1)) => flat
    end subroutine

    recursive subroutine allocate_integer_int64_2_int32(array, upper, kind, lower, stream, stat, errmsg)
        integer(int64), pointer, intent(out) :: array(:, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), pointer :: flat(:)
        integer(int64) :: l(2), u(2), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2)) => flat
    end subroutine

    recursive subroutine allocate_integer_int64_2_int64(array, upper, kind, lower, stream, stat, errmsg)
        integer(int64), pointer, intent(out) :: array(:, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), pointer :: flat(:)
        integer(int64) :: l(2), u(2), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2)) => flat
    end subroutine

    recursive subroutine allocate_integer_int64_3_int32(array, upper, kind, lower, stream, stat, errmsg)
        integer(int64), pointer, intent(out) :: array(:, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), pointer :: flat(:)
        integer(int64) :: l(3), u(3), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    end subroutine

    recursive subroutine allocate_integer_int64_3_int64(array, upper, kind, lower, stream, stat, errmsg)
        integer(int64), pointer, intent(out) :: array(:, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), pointer :: flat(:)
        integer(int64) :: l(3), u(3), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    end subroutine

    recursive subroutine allocate_integer_int64_4_int32(array, upper, kind, lower, stream, stat, errmsg)
        integer(int64), pointer, intent(out) :: array(:, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), pointer :: flat(:)
        integer(int64) :: l(4), u(4), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    end subroutine

    recursive subroutine allocate_integer_int64_4_int64(array, upper, kind, lower, stream, stat, errmsg)
        integer(int64), pointer, intent(out) :: array(:, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), pointer :: flat(:)
        integer(int64) :: l(4), u(4), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    end subroutine

    recursive subroutine allocate_integer_int64_5_int32(array, upper, kind, lower, stream, stat, errmsg)
        integer(int64), pointer, intent(out) :: array(:, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), pointer :: flat(:)
        integer(int64) :: l(5), u(5), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    end subroutine

    recursive subroutine allocate_integer_int64_5_int64(array, upper, kind, lower, stream, stat, errmsg)
        integer(int64), pointer, intent(out) :: array(:, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), pointer :: flat(:)
        integer(int64) :: l(5), u(5), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    end subroutine

    recursive subroutine allocate_integer_int64_6_int32(array, upper, kind, lower, stream, stat, errmsg)
        integer(int64), pointer, intent(out) :: array(:, :, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), pointer :: flat(:)
        integer(int64) :: l(6), u(6), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    end subroutine

    recursive subroutine allocate_integer_int64_6_int64(array, upper, kind, lower, stream, stat, errmsg)
        integer(int64), pointer, intent(out) :: array(:, :, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), pointer :: flat(:)
        integer(int64) :: l(6), u(6), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    end subroutine

    recursive subroutine allocate_integer_int64_7_int32(array, upper, kind, lower, stream, stat, errmsg)
        integer(int64), pointer, intent(out) :: array(:, :, :, :, :, :, :)
        integer(int32), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int32), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), pointer :: flat(:)
        integer(int64) :: l(7), u(7), count
        type(c_ptr) :: address
        nullify(array)
        call take_int32(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end subroutine

    recursive subroutine allocate_integer_int64_7_int64(array, upper, kind, lower, stream, stat, errmsg)
        integer(int64), pointer, intent(out) :: array(:, :, :, :, :, :, :)
        integer(int64), intent(in) :: upper(:)
        integer, intent(in) :: kind
        integer(int64), intent(in), optional :: lower(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64), pointer :: flat(:)
        integer(int64) :: l(7), u(7), count
        type(c_ptr) :: address
        nullify(array)
        call take_int64(storage_size(flat), upper, kind, lower, stream, stat, errmsg, l, u, address, count)
        if (.not. c_associated(address)) return
        call c_f_pointer(address, flat, [count])
        array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end subroutine

    recursive subroutine deallocate_real_real32_1(array, stream, stat, errmsg)
        real(real32), pointer, intent(inout) :: array(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_real_real32_2(array, stream, stat, errmsg)
        real(real32), pointer, intent(inout) :: array(:, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_real_real32_3(array, stream, stat, errmsg)
        real(real32), pointer, intent(inout) :: array(:, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_real_real32_4(array, stream, stat, errmsg)
        real(real32), pointer, intent(inout) :: array(:, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_real_real32_5(array, stream, stat, errmsg)
        real(real32), pointer, intent(inout) :: array(:, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_real_real32_6(array, stream, stat, errmsg)
        real(real32), pointer, intent(inout) :: array(:, :, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_real_real32_7(array, stream, stat, errmsg)
        real(real32), pointer, intent(inout) :: array(:, :, :, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_real_real64_1(array, stream, stat, errmsg)
        real(real64), pointer, intent(inout) :: array(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_real_real64_2(array, stream, stat, errmsg)
        real(real64), pointer, intent(inout) :: array(:, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_real_real64_3(array, stream, stat, errmsg)
        real(real64), pointer, intent(inout) :: array(:, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_real_real64_4(array, stream, stat, errmsg)
        real(real64), pointer, intent(inout) :: array(:, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_real_real64_5(array, stream, stat, errmsg)
        real(real64), pointer, intent(inout) :: array(:, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_real_real64_6(array, stream, stat, errmsg)
        real(real64), pointer, intent(inout) :: array(:, :, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_real_real64_7(array, stream, stat, errmsg)
        real(real64), pointer, intent(inout) :: array(:, :, :, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_complex_real32_1(array, stream, stat, errmsg)
        complex(real32), pointer, intent(inout) :: array(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_complex_real32_2(array, stream, stat, errmsg)
        complex(real32), pointer, intent(inout) :: array(:, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_complex_real32_3(array, stream, stat, errmsg)
        complex(real32), pointer, intent(inout) :: array(:, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_complex_real32_4(array, stream, stat, errmsg)
        complex(real32), pointer, intent(inout) :: array(:, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_complex_real32_5(array, stream, stat, errmsg)
        complex(real32), pointer, intent(inout) :: array(:, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_complex_real32_6(array, stream, stat, errmsg)
        complex(real32), pointer, intent(inout) :: array(:, :, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_complex_real32_7(array, stream, stat, errmsg)
        complex(real32), pointer, intent(inout) :: array(:, :, :, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_complex_real64_1(array, stream, stat, errmsg)
        complex(real64), pointer, intent(inout) :: array(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_complex_real64_2(array, stream, stat, errmsg)
        complex(real64), pointer, intent(inout) :: array(:, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_complex_real64_3(array, stream, stat, errmsg)
        complex(real64), pointer, intent(inout) :: array(:, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_complex_real64_4(array, stream, stat, errmsg)
        complex(real64), pointer, intent(inout) :: array(:, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_complex_real64_5(array, stream, stat, errmsg)
        complex(real64), pointer, intent(inout) :: array(:, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_complex_real64_6(array, stream, stat, errmsg)
        complex(real64), pointer, intent(inout) :: array(:, :, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_complex_real64_7(array, stream, stat, errmsg)
        complex(real64), pointer, intent(inout) :: array(:, :, :, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_integer_int32_1(array, stream, stat, errmsg)
        integer(int32), pointer, intent(inout) :: array(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_integer_int32_2(array, stream, stat, errmsg)
        integer(int32), pointer, intent(inout) :: array(:, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_integer_int32_3(array, stream, stat, errmsg)
        integer(int32), pointer, intent(inout) :: array(:, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_integer_int32_4(array, stream, stat, errmsg)
        integer(int32), pointer, intent(inout) :: array(:, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_integer_int32_5(array, stream, stat, errmsg)
        integer(int32), pointer, intent(inout) :: array(:, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_integer_int32_6(array, stream, stat, errmsg)
        integer(int32), pointer, intent(inout) :: array(:, :, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_integer_int32_7(array, stream, stat, errmsg)
        integer(int32), pointer, intent(inout) :: array(:, :, :, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_integer_int64_1(array, stream, stat, errmsg)
        integer(int64), pointer, intent(inout) :: array(:)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_integer_int64_2(array, stream, stat, errmsg)
        integer(int64), pointer, intent(inout) :: array(:, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_integer_int64_3(array, stream, stat, errmsg)
        integer(int64), pointer, intent(inout) :: array(:, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_integer_int64_4(array, stream, stat, errmsg)
        integer(int64), pointer, intent(inout) :: array(:, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_integer_int64_5(array, stream, stat, errmsg)
        integer(int64), pointer, intent(inout) :: array(:, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_integer_int64_6(array, stream, stat, errmsg)
        integer(int64), pointer, intent(inout) :: array(:, :, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

    recursive subroutine deallocate_integer_int64_7(array, stream, stat, errmsg)
        integer(int64), pointer, intent(inout) :: array(:, :, :, :, :, :, :)
        type(c_ptr), intent(in), optional :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        logical :: has_gaps
        address = c_null_ptr
        has_gaps = .false.
        if (associated(array)) then
            if (size(array, kind=int64) > 0) then
                has_gaps = .not. is_contiguous(array)
                if (.not. has_gaps) address = c_loc(array)
            end if
        end if
        if (gave_back(address, has_gaps, stream, stat, errmsg)) nullify(array)
    end subroutine

end module
