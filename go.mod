module profwrap

go 1.26.0
