module keeltest

go 1.19
