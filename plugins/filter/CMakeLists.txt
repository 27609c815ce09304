keel_add_plugin(filter tag SOURCES tag/tag_filter.cpp)
