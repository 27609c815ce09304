keel_add_plugin(interceptor quota SOURCES quota/quota_interceptor.cpp)
keel_add_plugin(interceptor require SOURCES require/require_interceptor.cpp)
