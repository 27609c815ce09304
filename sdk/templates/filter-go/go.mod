module filter_my_plugin

go 1.19
