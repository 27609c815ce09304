module helpers

go 1.19

require keeltest v0.0.0

replace keeltest => ./keeltest
