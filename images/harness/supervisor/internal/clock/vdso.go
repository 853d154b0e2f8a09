//go:build linux && amd64

package clock

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// code is written over the vDSO's section headers, which no loader reads. Two words follow it:
// the address of the kernel's clock_gettime, and that of the page or, at first, its segment.
const code = "" +
	// clock_gettime(rdi: clock, rsi: timespec)
	"\x57\x56\x56" + //                             push rdi; push rsi; push rsi
	"\xff\x15\xa5\x00\x00\x00" + //                 call [original]
	"\x5e\x5e\x5f" + //                             pop rsi; pop rsi; pop rdi
	"\x85\xc0\x75\x43" + //                         test eax, eax; jnz out
	"\x83\xff\x10\x73\x3e" + //                     cmp edi, 16; jae out
	"\x48\x8b\x0d\x9a\x00\x00\x00\x89\xff" + //     mov rcx, [page]; mov edi, edi
	"\x48\x69\x06\x00\xca\x9a\x3b" + //             imul rax, [rsi], 1e9
	"\x48\x03\x46\x08\x48\x03\x04\xf9" + //         add rax, [rsi+8]; add rax, [rcx+rdi*8]
	"\x83\xb9\x80\x00\x00\x00\x00\x75\x0a" + //     cmp dword [rcx+128], 0; jne split
	"\xc7\x81\x80\x00\x00\x00\x01\x00\x00\x00" + // mov dword [rcx+128], 1
	"\x31\xd2\xb9\x00\xca\x9a\x3b\x48\xf7\xf1" + // split: xor edx, edx; mov ecx, 1e9; div rcx
	"\x48\x89\x06\x48\x89\x56\x08\x31\xc0" + //     mov [rsi], rax; mov [rsi+8], rdx; xor eax, eax
	"\xc3" + //                                     out: ret
	// gettimeofday(rdi: timeval, rsi: zone)
	"\x48\x85\xf6\x74\x04\x48\x83\x26\x00" + //     test rsi, rsi; jz time; and qword [rsi], 0
	"\x48\x89\xfe\x48\x85\xf6\x74\x19" + //         time: mov rsi, rdi; test rsi, rsi; jz out
	"\x31\xff\x56\xe8\x93\xff\xff\xff\x5e" + //     xor edi, edi; push rsi; call clock_gettime; pop rsi
	"\x8b\x46\x08\x31\xd2\xb9\xe8\x03\x00\x00" + // mov eax, [rsi+8]; xor edx, edx; mov ecx, 1000
	"\xf7\xf1\x48\x89\x46\x08" + //                 div ecx; mov [rsi+8], rax
	"\x31\xc0\xc3" + //                             out: xor eax, eax; ret
	// time(rdi: result)
	"\x57\x48\x83\xec\x10\x31\xff\x48\x89\xe6" + // push rdi; sub rsp, 16; xor edi, edi; mov rsi, rsp
	"\xe8\x70\xff\xff\xff\x58\x5f\x5f" + //         call clock_gettime; pop rax; pop rdi; pop rdi
	"\x48\x85\xff\x74\x03\x48\x89\x07" + //         test rdi, rdi; jz out; mov [rdi], rax
	"\xc3" + //                                     out: ret
	// attach, which a process runs before its own first instruction
	"\xb8\x1e\x00\x00\x00\x8b\x3d\x0f\x00\x00\x00" + // mov eax, SYS_SHMAT; mov edi, [page]
	"\x31\xf6\x31\xd2\x0f\x05\xcc" //               xor esi, esi; xor edx, edx; syscall; int3

// The places in code of the vDSO's functions, and of attach.
var stubs = map[string]uint64{"clock_gettime": 0, "gettimeofday": 0x54, "time": 0x81}

const attachAt = 0x9c

// A patch is the change of one process's vDSO.
type patch struct {
	pid int
	// entry holds the registers with which the program starts.
	entry unix.PtraceRegs
	base  uint64
	// room is where code goes, and original where clock_gettime is, from base.
	room, original uint64
	// symbols maps the place of each symbol's value to its new one.
	symbols map[uint64]uint64
}

// beginPatch prepares a process, which is stopped at its exec, to attach the segment and then trap.
func beginPatch(pid, segment int) (*patch, error) {
	p := &patch{pid: pid, symbols: map[uint64]uint64{}}
	if err := unix.PtraceGetRegs(pid, &p.entry); err != nil {
		return nil, err
	}
	const longMode = 0x33
	if p.entry.Cs != longMode {
		return nil, errors.New("it is a 32-bit program")
	}
	if err := p.survey(); err != nil {
		return nil, err
	}
	if err := p.write(p.room, []byte(code), words(p.base+p.original, uint64(segment))); err != nil {
		return nil, err
	}
	attach := p.entry
	attach.Rip = p.base + p.room + attachAt
	if err := unix.PtraceSetRegs(pid, &attach); err != nil {
		return nil, err
	}
	return p, nil
}

// finish points the symbols at the stubs, and takes the process, which has trapped, back to its entry.
func (p *patch) finish() error {
	var attached unix.PtraceRegs
	if err := unix.PtraceGetRegs(p.pid, &attached); err != nil {
		return err
	}
	p.entry.Rax = 0 // It is what execve returns.
	if err := unix.PtraceSetRegs(p.pid, &p.entry); err != nil {
		return err
	}
	if int64(attached.Rax) < 0 {
		return fmt.Errorf("shmat: %w", syscall.Errno(-attached.Rax))
	}
	if err := p.write(p.room+uint64(len(code)), words(p.base+p.original, attached.Rax)); err != nil {
		return err
	}
	for at, value := range p.symbols {
		if err := p.write(at, words(value)); err != nil {
			return err
		}
	}
	return nil
}

// survey finds the vDSO, and the places in it.
func (p *patch) survey() (err error) {
	var end uint64
	if p.base, end, err = vdsoOf(p.pid); err != nil {
		return err
	}
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", p.pid))
	if err != nil {
		return err
	}
	defer memory.Close()
	image := io.NewSectionReader(memory, int64(p.base), int64(end-p.base))
	var header elf.Header64
	if err := binary.Read(image, binary.LittleEndian, &header); err != nil {
		return err
	}
	file, err := elf.NewFile(image)
	if err != nil {
		return err
	}
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return err
	}
	p.room = header.Shoff
	for i, s := range symbols {
		function := strings.TrimPrefix(s.Name, "__vdso_")
		if stub, ok := stubs[function]; ok {
			// The list leaves out the table's first entry.
			at := file.SectionByType(elf.SHT_DYNSYM).Offset + uint64(i+1)*elf.Sym64Size
			p.symbols[at+uint64(unsafe.Offsetof(elf.Sym64{}.Value))] = p.room + stub
		}
		if function == "clock_gettime" {
			p.original = s.Value
		}
	}
	if p.original == 0 || file.Progs[0].Vaddr != 0 || int(header.Shnum)*int(header.Shentsize) < len(code)+16 {
		return errors.New("this kernel's vDSO has an unknown form")
	}
	return nil
}

// vdsoOf returns the bounds of a thread's vDSO.
func vdsoOf(tid int) (from, to uint64, err error) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", tid))
	if err != nil {
		return 0, 0, err
	}
	for line := range strings.Lines(string(maps)) {
		if strings.HasSuffix(line, " [vdso]\n") {
			_, err = fmt.Sscanf(line, "%x-%x", &from, &to)
			return from, to, err
		}
	}
	return 0, 0, errors.New("it has no vDSO")
}

func inVDSO(tid int, address uint64) bool {
	from, to, _ := vdsoOf(tid) // With none, no address is in it.
	return from <= address && address < to
}

// write changes the process's own copy of the vDSO.
func (p *patch) write(at uint64, parts ...[]byte) error {
	_, err := unix.PtracePokeText(p.pid, uintptr(p.base+at), bytes.Join(parts, nil))
	return err
}

func words(values ...uint64) (data []byte) {
	for _, v := range values {
		data = binary.LittleEndian.AppendUint64(data, v)
	}
	return data
}
