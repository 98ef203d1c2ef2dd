//go:build !linux

package subject

import "os"

var stdin, stdout = os.Stdin, os.Stdout
