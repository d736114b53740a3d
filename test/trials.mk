# The trials of docs/reliability.md, at their full sizes.

ENDURANCE = go test -count=1 -timeout 1h -v ./test/endurance

.PHONY: soak trials scale

soak:
	$(ENDURANCE) -run 'Soak|Kill' -polls 100000 -kills 200

trials:
	$(ENDURANCE) -skip 'Soak|Kill' -parallel 8 -damages 400 -patient

scale:
	$(ENDURANCE) -run '^$$' -bench . -benchtime 3x

.PHONY: sensitivity
sensitivity:
	go test -count=1 -timeout 1h -v ./test/driver -run 'NamesItsSM' -faults 1000

.PHONY: machines
machines:
	go test -count=1 -timeout 1h -v ./test/machines -kernels
