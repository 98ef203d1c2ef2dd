// Standard input and output by raw system calls, for speed. With os.Stdin, Go's scheduler would
// wake a second thread each time that the program waits for the harness's next line.

package kit

import (
	"io"
	"syscall"
	"unsafe"
)

// Stdin is standard input, from which the harness's calls are read, one on each line.
var Stdin io.Reader = pipe(0)

// takeStdout keeps standard output for the answers to the harness. Whatever else the program prints
// there goes to standard error from now on.
func takeStdout() io.Writer {
	answers, err := syscall.Dup(1)
	if err != nil || syscall.Dup3(2, 1, 0) != nil {
		return pipe(1)
	}
	return pipe(answers)
}

// pipe is a file descriptor that is read and written without telling Go's scheduler. [MainOn] sets
// GOMAXPROCS to 1, so no other goroutine runs while such a call blocks.
type pipe uintptr

func (p pipe) call(trap uintptr, buffer []byte) (int, error) {
	for {
		n, _, errno := syscall.RawSyscall(trap, uintptr(p), uintptr(unsafe.Pointer(unsafe.SliceData(buffer))), uintptr(len(buffer)))
		if errno == 0 {
			return int(n), nil
		} else if errno != syscall.EINTR {
			return 0, errno
		}
	}
}

func (p pipe) Read(buffer []byte) (int, error) {
	n, err := p.call(syscall.SYS_READ, buffer)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (p pipe) Write(buffer []byte) (written int, err error) {
	for n := 0; written < len(buffer) && err == nil; written += n {
		n, err = p.call(syscall.SYS_WRITE, buffer[written:])
	}
	return written, err
}
