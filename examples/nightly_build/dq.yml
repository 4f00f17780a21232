persist: true
