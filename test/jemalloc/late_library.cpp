/* C++ code that is loaded after jemalloc. The C++ library allocates the text, and this file frees it. */
#include <sstream>

extern "C" size_t length_of_text(int words)
{
    std::ostringstream text;
    for (int word = 0; word < words; word++)
        text << "word ";
    std::string copy = text.str();
    copy.reserve(100000);
    return copy.size();
}
