//! A user with an empty folder, empty XDG folders, a working hipcc, and no path into the checkout.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use sqtt_tests::{assert_has, failure, output, paths, tool};
use tempfile::TempDir;

pub const DEVICE_ONLY: &str = "--hipcc-func-supp --cuda-device-only --no-gpu-bundle-output -c";

/// Runs after the toolchain's environment, and takes the checkout's own folders out of it again.
const LEAVE_CHECKOUT: &str = r#"unset CPATH LD_LIBRARY_PATH LIBRARY_PATH ${!SQTT_LLVM_*} ${!LLVM_SYS_*} ${!CARGO_PKG_*}
PATH=$HOME_FOLDER/prefix/bin:${PATH//"$CHECKOUT/target/release:"/}"#;

pub struct User {
    home: TempDir,
    toolchain: PathBuf,
}

impl User {
    /// Has `marker.hip` and `auto.hip`, and nothing of sqtt-markers.
    pub fn new() -> Self {
        let home = TempDir::new().unwrap();
        for name in ["marker.hip", "auto.hip"] {
            fs::copy(paths::kernel(name), home.path().join(name)).unwrap();
        }
        Self { home, toolchain: paths::root().join(".toolchain") }
    }

    /// Also has this build installed in `prefix`, whose `bin` is on `PATH`.
    pub fn installed() -> Self {
        let user = Self::new();
        output(tool(paths::cli()).arg("install").arg(user.path("prefix")));
        user
    }

    /// Makes `hipcc` use the clang of this LLVM.
    pub fn with_llvm(mut self, llvm_config: &Path) -> Self {
        self.toolchain = self.path("toolchain");
        output(tool(paths::root().join("scripts/toolchain.sh")).arg(&self.toolchain).env("LLVM_CONFIG", llvm_config));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn save(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn shell(&self, script: &str) -> Command {
        let mut shell = tool("bash");
        shell.arg("-ec").arg(format!(". \"$TOOLCHAIN/env\"\n{LEAVE_CHECKOUT}\n{script}")).current_dir(self.home.path());
        let folders =
            [("XDG_DATA_HOME", "data"), ("XDG_CACHE_HOME", "cache"), ("CCACHE_DIR", "ccache"), ("HOME_FOLDER", ".")];
        shell.envs(folders.map(|(name, folder)| (name, OsString::from(self.path(folder)))));
        shell.env("TOOLCHAIN", &self.toolchain).env("CHECKOUT", paths::root());
        shell
    }

    /// What a script that must succeed prints.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        output(&mut self.shell(script))
    }

    /// What a script that must fail prints, on either stream.
    #[track_caller]
    pub fn fail(&self, script: &str) -> String {
        failure(&mut self.shell(&format!("exec >&2\n{script}")))
    }

    /// Runs a script that builds Rust in `$BUILD`, a folder that all such tests share to save time.
    #[track_caller]
    pub fn run_rust_build(&self, script: &str) -> String {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        output(self.shell(script).env("BUILD", Path::new(env!("CARGO_TARGET_TMPDIR")).join("install")))
    }

    /// The main job: builds `marker.hip` with these flags, and lists its IDs from the ID file and the program.
    #[track_caller]
    pub fn check_main_job(&self, flags: &str) {
        self.run(&format!("rm -f app app.json; SQTT_IDS_FILE=app.json hipcc {flags} marker.hip -o app"));
        for input in ["app.json", "app"] {
            assert_has(&self.run(&format!("sqtt-markers list-ids {input}")), &["kernel", "compress_highlights"]);
        }
    }
}
