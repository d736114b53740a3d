// Package health turns readings, events and test reports into findings, and findings into
// verdicts. Its rules are functions of their arguments alone: they read no clock, file or device.
//
// [AfterSnapshot], [AfterEvent] and [AfterReport] raise and clear findings, by the catalogue.
// [Status] and [JudgeRun] give the verdicts, through [RollUp].
package health
