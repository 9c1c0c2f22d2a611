/* nvml.c: UCX's CUDA transports do not load without this library. They ask it about NVLink, and go on with no answer.
 */

const char *nvmlErrorString(unsigned result);

const char *nvmlErrorString(unsigned result)
{
    (void)result;
    return "the stand-in has no NVML";
}
