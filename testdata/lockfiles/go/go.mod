module code.example/app

go 1.25.0

require (
	code.example/Web/v5 v5.1.0
	code.example/local v0.0.0-00010101000000-000000000000
	code.example/old v1.0.0 // indirect
	private.example/unsummed v2.0.0+incompatible
)

replace code.example/old => code.example/new v1.1.0

replace code.example/local => ../local
