from_npm azurite@3.37.0
provide azurite "$PREFIX/node_modules/.bin/azurite-blob"
