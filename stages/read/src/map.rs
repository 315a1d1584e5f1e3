//! The one place that maps files, and why that is safe.
//!
//! Touching a mapped page that a truncated file no longer has raises SIGBUS. Files that look live are never
//! mapped, but a quiet one can be truncated too. So on Unix a handler puts a page of zeros in the missing one's
//! place, which reads as a damaged line. Windows refuses to truncate a mapped file. Mapped bytes are only
//! searched, with checked indexes, and are copied before they are parsed or taken for text.
#![allow(unsafe_code)]

use memmap2::{Mmap, MmapOptions};
use std::fs::File;
use std::ops::{Deref, Range};

pub(crate) struct Mapped {
    // Dropped first, so that the handler never claims addresses that are no longer ours.
    #[cfg(unix)]
    _guard: guard::Guard,
    map: Mmap,
}

impl Mapped {
    /// `None` where the file cannot be mapped; read it instead.
    pub(crate) fn of(file: &File, range: &Range<u64>) -> Option<Self> {
        let mut options = MmapOptions::new();
        options.offset(range.start).len((range.end - range.start) as usize).populate();
        // SAFETY: see the top of this file.
        let map = unsafe { options.map(file) }.ok()?;
        Some(Self {
            #[cfg(unix)]
            _guard: guard::Guard::over(&map)?,
            map,
        })
    }
}

impl Deref for Mapped {
    type Target = [u8];
    fn deref(&self) -> &[u8] {
        &self.map
    }
}

#[cfg(unix)]
mod guard {
    use std::sync::OnceLock;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    /// The start and end of each live map. A handler may not take a lock.
    static MAPS: [[AtomicUsize; 2]; 256] = [const { [const { AtomicUsize::new(0) }; 2] }; 256];
    /// The handler that ours replaced, and the page size.
    static BEFORE: OnceLock<(libc::sigaction, usize)> = OnceLock::new();

    pub(super) struct Guard(&'static [AtomicUsize; 2]);

    impl Guard {
        pub(super) fn over(bytes: &[u8]) -> Option<Self> {
            // SAFETY: zeroed `sigaction`s are valid, and the handler has the signature that SA_SIGINFO asks for.
            BEFORE.get_or_init(|| unsafe {
                let (mut ours, mut before): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
                ours.sa_sigaction = replace_page as *const () as usize;
                ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
                libc::sigaction(libc::SIGBUS, &ours, &mut before);
                (before, libc::sysconf(libc::_SC_PAGESIZE) as usize)
            });
            let start = bytes.as_ptr() as usize;
            let slot = MAPS.iter().find(|slot| slot[0].compare_exchange(0, start, SeqCst, SeqCst).is_ok())?;
            slot[1].store(start + bytes.len(), SeqCst);
            Some(Self(slot))
        }
    }

    impl Drop for Guard {
        fn drop(&mut self) {
            self.0[1].store(0, SeqCst);
            self.0[0].store(0, SeqCst);
        }
    }

    extern "C" fn replace_page(_: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        let Some((before, page_size)) = BEFORE.get() else { return };
        // SAFETY: the kernel passes a valid `info`, and only a page inside one of our own maps is replaced.
        unsafe {
            let address = (*info).si_addr() as usize;
            let ours = MAPS.iter().any(|slot| (slot[0].load(SeqCst)..slot[1].load(SeqCst)).contains(&address));
            let page = (address - address % page_size) as *mut libc::c_void;
            let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_FIXED;
            if !ours || libc::mmap(page, *page_size, libc::PROT_READ, flags, -1, 0) == libc::MAP_FAILED {
                // The fault repeats, and goes to whoever handled it before us.
                libc::sigaction(libc::SIGBUS, before, std::ptr::null_mut());
            }
        }
    }

    #[test]
    fn a_file_truncated_under_its_map_reads_as_zeros() {
        use std::io::Write;
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&vec![b'x'; 1 << 20]).unwrap();
        let mapped = super::Mapped::of(&file, &(0..1 << 20)).unwrap();
        file.set_len(10).unwrap();
        assert_eq!(mapped.iter().filter(|&&byte| byte == b'x').count(), 10);
    }
}
