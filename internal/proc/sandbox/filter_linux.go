package sandbox

import (
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/symphony/symphony/internal/proc"
)

// filter describes a command's seccomp filter. Every filter refuses the ways around namespaces and
// Landlock: the kernel's key store, io_uring, and sockets such as those that lead to a virtual machine's host.
type filter struct {
	// notify hands each connect call to a [guard]. binds hands over each bind call too.
	notify, binds bool
	// strict also refuses the ways to connect that the guard would not see.
	strict bool
}

type program = []proc.Instruction

// The offsets of the fields that a filter can read. Both processors store an argument's lower half first.
const (
	callField = 0
	archField = 4
	firstArg  = 16
)

// An architecture is a kind of processor, as a filter sees it.
type architecture struct {
	id uint32
	// refused32 are the numbers that 32-bit programs have for the calls that make a socket, use the key store or set up io_uring.
	refused32 []uint32
}

var architectures = map[string]architecture{
	"amd64": {unix.AUDIT_ARCH_X86_64, []uint32{102, 359, 286, 287, 288, 425}},
	"arm64": {unix.AUDIT_ARCH_AARCH64, []uint32{281, 309, 310, 311, 425}},
}

// x32 marks the calls of a third set of numbers on amd64.
const x32 = 0x40000000

func (f filter) compile(a abi) *proc.Seccomp {
	arch, known := architectures[runtime.GOARCH]
	if !known {
		return nil
	}
	allow, missing := result(unix.SECCOMP_RET_ALLOW), fail(unix.ENOSYS)
	otherArch, internet := slices.Concat(load(callField), ifAny(missing, arch.refused32...), allow), allow
	calls := ifBits(missing, x32)
	if f.strict {
		otherArch = missing
		// Protocols such as SCTP and MPTCP have other ways to connect. So has TCP, with a flag of the calls that send.
		internet = slices.Concat(load(firstArg+2*8), ifAny(allow, 0, unix.IPPROTO_TCP, unix.IPPROTO_UDP), fail(unix.EPROTONOSUPPORT))
		internet = slices.Concat(load(firstArg+8), program{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, Value: 0xf}},
			ifAny(internet, unix.SOCK_STREAM, unix.SOCK_DGRAM), fail(unix.EPROTONOSUPPORT))
		noFastOpen := func(arg uint32) program {
			return slices.Concat(load(firstArg+arg*8), ifBits(fail(unix.EOPNOTSUPP), unix.MSG_FASTOPEN), allow)
		}
		calls = slices.Concat(
			calls,
			ifAny(noFastOpen(3), unix.SYS_SENDTO, unix.SYS_SENDMMSG),
			ifAny(noFastOpen(2), unix.SYS_SENDMSG),
			// The guard could not read the memory of a process that cannot be dumped, so that request does nothing.
			ifAny(slices.Concat(load(firstArg), ifAny(fail(0), unix.PR_SET_DUMPABLE), allow), unix.SYS_PRCTL),
		)
	}
	s := &proc.Seccomp{Flags: unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW} // Older kernels would slow the command down without it.
	if f.notify {
		handedOver := []uint32{unix.SYS_CONNECT}
		if f.binds {
			handedOver = append(handedOver, unix.SYS_BIND)
		}
		calls = slices.Concat(calls, ifAny(result(unix.SECCOMP_RET_USER_NOTIF), handedOver...))
		s.Flags |= uintptr(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | a.since(abiRefer, unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)) // Both came with Linux 5.19.
	}
	socket := slices.Concat(load(firstArg), ifAny(allow, unix.AF_UNIX, unix.AF_NETLINK), ifAny(internet, unix.AF_INET, unix.AF_INET6), fail(unix.EAFNOSUPPORT))
	native := slices.Concat(load(callField), calls, ifAny(socket, unix.SYS_SOCKET),
		ifAny(missing, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_IO_URING_SETUP), allow)
	s.Program = slices.Concat(load(archField), ifAny(native, arch.id), otherArch)
	return s
}

func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, Value: offset}}
}

func result(action uint32) program { return program{{Code: unix.BPF_RET | unix.BPF_K, Value: action}} }

func fail(errno unix.Errno) program { return result(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// ifAny runs a program that ends in a result if the loaded field has one of the values, and otherwise skips it.
func ifAny(then program, values ...uint32) (p program) {
	for i, value := range values {
		p = append(p, proc.Instruction{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, Value: value, SkipTrue: uint8(len(values) - 1 - i)})
	}
	p[len(p)-1].SkipFalse = uint8(len(then))
	return append(p, then...)
}

// ifBits is like [ifAny], for a field that has any of these bits set.
func ifBits(then program, bits uint32) program {
	return append(program{{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, Value: bits, SkipFalse: uint8(len(then))}}, then...)
}
