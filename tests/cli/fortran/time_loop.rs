//! A program that keeps `u` on the device over a time loop, with room for code that uses it in some hidden way.

use crate::support::Project;
use crate::support::runs::check_program;

#[derive(Default)]
pub struct TimeLoop<'a> {
    /// Lines above the module, its declarations, and its procedures.
    pub top: &'a str,
    pub module: &'a str,
    pub procedures: &'a str,
    /// The main program's declarations, then its first statements.
    pub start: &'a str,
    /// The kernel's statement, in place of one on `u`.
    pub kernel: &'a str,
    /// What runs after every fifth step.
    pub between: &'a str,
    pub externals: &'a str,
}

impl TimeLoop<'_> {
    pub fn project(&self, mark: &str) -> Project {
        let Self { top, module, procedures, start, between, externals, .. } = self;
        let kernel = if self.kernel.is_empty() { "u(i) = 0.9d0*u(i) + sin(dble(i + t))" } else { self.kernel };
        let source = format!(
            "{top}
            module m
                implicit none
                integer, parameter :: n = 500
                real(8), target :: u(n) = 1
                {module}
            contains
                {procedures}
            end module
            program main
                use m
                implicit none
                integer :: i, t
                {start}
                do t = 1, 12
                    do i = 1, n ! {mark}
                        {kernel}
                    end do
                    if (mod(t, 5) == 0) then
                        {between}
                    end if
                end do
                print *, sum(u)
            end program
            {externals}"
        );
        // The preprocessor wants its lines in column 1.
        let lines: Vec<&str> = source.lines().map(str::trim_start).collect();
        Project::of("main.F90", lines.join("\n") + "\n")
    }

    /// The kernel runs on the device, and the program prints what it did before.
    #[track_caller]
    pub fn keeps_its_results(&self) {
        check_program(&self.project("@par"));
    }

    /// `verdict` is a mark such as `serial: dependence`.
    #[track_caller]
    pub fn has_verdict(&self, verdict: &str) {
        self.project(verdict).check_verdicts("--all-safe");
    }
}
