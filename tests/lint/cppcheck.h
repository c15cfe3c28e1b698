/* What cppcheck needs to know of the system's headers, which it does not read. */
#define ZSTD_VERSION_STRING "1"
#define ZSTD_EXPAND_AND_QUOTE(text) #text
#define json_array_foreach(array, index, value)                                                              \
    for (index = 0; (value = json_array_get(array, index)); index++)
#define json_object_foreach(object, key, value) while (key = json_next(object), value = json_value(object))
