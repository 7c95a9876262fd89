package cli

// PlayFirstProcess makes the program act as it does as the first process of a container.
func PlayFirstProcess() { isFirstProcess = true }
