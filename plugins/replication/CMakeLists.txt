keel_add_plugin(replication standalone SOURCES standalone/standalone.cpp)
