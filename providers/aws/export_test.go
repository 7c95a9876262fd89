package aws

import "reflect"

// Configs are the types of a Worker's providerConfig and a pool's, for the tests.
var Configs = []reflect.Type{reflect.TypeFor[workerConfig](), reflect.TypeFor[poolConfig]()}
